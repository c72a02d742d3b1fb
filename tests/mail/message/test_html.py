import pytest

from deciban.mail.message import Link

VISIBLE = {
    "inline tags join": ("V<b>ia</b><!-- x -->gra", "Viagra"),
    "blocks separate": ("a<br>b<p>c</p>d<table><tr><td>e<td>f</table>", "a\nb\nc\nd\ne\nf"),
    "spaces collapse": (" a \n&nbsp; b ", "a b"),
    "not for reading": ("<title>t</title><STYLE>a>b{}</STYLE><script>1<b>2</script>x", "x"),
    "references": ("&lt;b&gt; &#x56;&#0000000000105; &eacute &#xD800;", "<b> Vi é \ufffd"),
    "bracket in an attribute": ("<p title='a>b'>x", "x"),
    "lone brackets": ("1 < 2 <3", "1 < 2 <3"),
    "unclosed quote": ('<p title="a>x', "x"),
    "after the end": ("<body>a</body></html> b", "a b"),
    "font size reset": ('<td style="font-size:0"><div style="font-size:13px">x</div></td>', "x"),
    "font shorthand reset": ('<div style="font-size:0"><b style="font:400 9px/1 a">x', "x"),
    "reset by a complex rule": (
        '<style>.a p{font-size:1em;font-size:9px}</style><div class=a style="font-size:0"><p>x',
        "x",
    ),
    "visibility reset": ('<p style="visibility:hidden"><b style="visibility:visible">x', "x"),
    "white on dark": ('<table bgcolor="#003"><tr><td><font color=white>x', "x"),
    "white on a picture": ('<div style="background:#fff url(a.png);color:#fff">x', "x"),
    "white button": ('<a href=# style="color:#fff;background-color:rgb(0,90,200)">x</a>', "x"),
    "zero height that overflows": ('<div style="height:0">x', "x"),
    "zero line height": ('<div style="line-height:0;overflow:hidden">x', "x"),
    "hidden on phones only": (
        "<style>@media (a){.b{top:0}.m{display:none}}</style><p class=m>x",
        "x",
    ),
    "hidden in Outlook only": ('<p style="mso-hide:all">x', "x"),
    "important beats a later value": ('<p style="display:block!important;display:none">x', "x"),
    "important own style beats an important rule": (
        '<style>p{display:none!important}</style><p style="display:block ! important">x',
        "x",
    ),
    "important colour from a complex rule": (
        '<style>td p{color:red!important}</style><td><p style="color:#fff">x',
        "x",
    ),
    "important picture": (
        '<p style="background:url(a)!important;background-color:#fff!important;color:#fff">x',
        "x",
    ),
    "long script": ("<script>" + "<b>y" * 1500 + "</script>x", "x"),
    "long comment": ("<!--" + "-y>" * 1500 + "-->x", "x"),
    "own style beats a rule": ('<style>p{display:none}</style><p style="display:block">x', "x"),
}


@pytest.mark.parametrize(("html", "text"), VISIBLE.values(), ids=VISIBLE)
def test_visible_text(read_html, html, text):
    message = read_html(html)
    assert (message.text, message.hidden_text) == (text, "")


@pytest.mark.parametrize(
    "attributes",
    [
        "hidden",
        "class='other Gone'",
        "id=gone",
        "width=1 ID=gone",
        'class=forced style="display:block"',
        'style="display:none!important;display:block"',
        'STYLE="DISPLAY : None !important"',
        'style="display:/**/none"',
        'style="display&#58;none"',
        'style="visibility:hidden"',
        'style="opacity:0.0"',
        'style="font-size:0"',
        'style="font-size:1px"',
        'style="font-size:5%"',
        'style="font:0/0 a"',
        'style="max-height:0;overflow:hidden"',
        'style="position:absolute;left:-9999px"',
        'style="text-indent:-999em"',
        'style="color:#FEFEFE"',
        'style="color:transparent"',
        'style="color:rgba(0,0,0,0)"',
        'style="color:red;background:#f00"',
    ],
)
def test_hidden_text(read_html, attributes):
    sheet = "<style>@media print{p{color:red}} .gone, #gone {display:none}</style>"
    sheet += "<style>.forced{display:none !important} div.forced{display:block}</style>"
    message = read_html(f"{sheet}<p>one</p><div {attributes}>a <b>secret</b></div>two")
    assert (message.text.split(), message.hidden_text) == (["one", "two"], "a secret")


@pytest.mark.parametrize(
    "html",
    [
        "<p hidden>secret<p>shown",
        "<ul><li hidden><b>secret<li>shown</ul>",
        "<table><tr><td hidden><font>secret<td>shown</table>",
        "<div hidden><table><tr><td></div>secret</table></div>shown",
        "<img hidden src=x><font color=ffffff>secret</font>shown",
        "shown<!-- <p>secret",
        "shown<!-- <!--secret",
        "sh<span style='font-size:0'>secret</span>own",
    ],
)
def test_hiding_ends_where_a_browser_ends_it(read_html, html):
    message = read_html(html)
    assert (message.text, message.hidden_text) == ("shown", "secret")


HOSTS = {
    "HTTP://Example.COM:8080/a": "example.com",
    "http://bank.example@evil.example/": "evil.example",
    "http://evil.example\\@bank.example/": "evil.example",
    "http://evil.example#@bank.example": "evil.example",
    "https:\\\\evil.example": "evil.example",
    "http:evil.example": "evil.example",
    "//evil.example./": "evil.example",
    " ht&#9;tp://ev\nil.example": "evil.example",
    "http://%65vil。example": "evil.example",
    "http://bаnk.example": "xn--bnk-6cd.example",
    "http://0xC0000201/": "192.0.2.1",
    "http://[2001:db8::1]:80/": "[2001:db8::1]",
    "mailto:jo@example.com": "",
    "/relative": "",
}


@pytest.mark.parametrize(("url", "host"), HOSTS.items())
def test_hosts_are_what_a_browser_would_visit(read_html, url, host):
    assert [link.host for link in read_html(f'<a href="{url}">x</a>').links] == [host]


def test_links_keep_their_order_and_visible_text(read_html):
    message = read_html(
        '<a href="http://a.example/?x=1&amp;y=2&copy=3">http://<b>bank</b>.example<i hidden>z</i>'
        "<a href=http://b.example><img src=cid:logo></a> http://c.example"
        "<form action='http://d.example'></form><img src=http://e.example width=1 height=1>"
    )
    assert message.links == [
        Link("http://a.example/?x=1&y=2&copy=3", "a.example", "http://bank.example"),
        Link("http://b.example", "b.example", ""),
        Link("http://c.example", "c.example", ""),
        Link("http://d.example", "d.example", ""),
    ]
    assert message.images == ["cid:logo"]


def test_relative_links_follow_the_base(read_html):
    message = read_html('<base href="http://evil.example/a/"><a href="b">x</a>')
    assert message.links == [Link("http://evil.example/a/b", "evil.example", "x")]


def test_bare_urls(read):
    message = read(
        "\nSee www.a.example, (http://b.example/x). <HTTPS://www.c.example/a_(b)>\n"
        "访问http://d.example了解 jo@www.not.example"
    )
    assert [link.url for link in message.links] == [
        "http://www.a.example",
        "http://b.example/x",
        "HTTPS://www.c.example/a_(b)",
        "http://d.example",
    ]
