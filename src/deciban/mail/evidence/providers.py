"""Domains on which anyone can get an address or a page, and services that firms mail with."""

FREE_MAIL = frozenset(
    """gmail.com googlemail.com icloud.com me.com mac.com aol.com aim.com msn.com ymail.com
    rocketmail.com mail.com email.com usa.com post.com consultant.com accountant.com financier.com
    engineer.com europe.com asia.com dr.com myself.com proton.me protonmail.com protonmail.ch pm.me
    tutanota.com tuta.io tutamail.com zoho.com zohomail.com zohomail.eu mail.ru bk.ru list.ru
    inbox.ru rambler.ru ukr.net web.de t-online.de freenet.de laposte.net libero.it virgilio.it
    seznam.cz centrum.cz wp.pl o2.pl onet.pl interia.pl qq.com foxmail.com 163.com 126.com yeah.net
    sina.com sohu.com aliyun.com naver.com daum.net hanmail.net rediffmail.com uol.com.br bol.com.br
    inbox.lv mailfence.com onionmail.org""".split()
)
# These have a domain in many countries.
_FREE_MAIL_NAMES = frozenset("yahoo hotmail outlook live gmx yandex".split())

# Endings that cost next to nothing in the first year, which suits a domain used for one week.
THROWAWAY_ENDINGS = frozenset(
    """top click cfd sbs cyou icu buzz bond rest bar hair skin makeup quest monster lol mom pics
    boats autos homes motorcycles yachts christmas cam pw tk ml ga cf gq win bid loan men stream
    download racing review date trade party faith cricket accountant help lat forum vip best qpon
    uno su ru.com sa.com za.com my.id biz.id web.id""".split()
)
# As cheap, but small shops and people's own sites use them too.
CHEAP_ENDINGS = frozenset(
    """shop store online site website space fun xyz club live life today world digital work wiki
    ink beauty""".split()
)
LOW_COST_ENDINGS = frozenset("info biz us cn ru cc pro me in ws".split())

# Beyond those that the Public Suffix List names.
RENTED = frozenset(
    """onmicrosoft.com weebly.com wixsite.com mystrikingly.com godaddysites.com 000webhostapp.com
    glitch.me duckdns.org customer-oci.com oraclecloud.com backblazeb2.com wasabisys.com
    contabostorage.com aliyuncs.com myqcloud.com linodeobjects.com digitaloceanspaces.com
    ipfs.io telegra.ph""".split()
)
FILE_HOSTS = ("storage.googleapis.com", "firebasestorage.googleapis.com", "script.google.com")
# Rented, but mostly home to people's own writing and shops.
BLOG_HOSTS = tuple(
    """.github.io .gitlab.io .readthedocs.io .blogspot.com .wordpress.com .myshopify.com
    .notion.site .bearblog.dev .neocities.org .carrd.co .gov.uk .nhs.uk .googleapis.com
    .githubusercontent.com .cloudfront.net""".split()
)
SHORTENERS = frozenset(
    """bit.ly tinyurl.com t.co goo.gl is.gd v.gd cutt.ly rb.gy rebrand.ly shorturl.at t.ly tiny.cc
    ow.ly s.id u.to clck.ru qrco.de shorter.me short.gy bitly.ws did.li ln.run surl.li urlz.fr
    x.gd""".split()
)
PICTURE_HOSTS = frozenset(
    """imgur.com ibb.co postimg.cc zupimages.net imgbox.com imageshack.com pinimg.com gyazo.com
    iili.io servimg.com imgpile.com catbox.moe""".split()
)
# Their click counters and bounce addresses stand in honest mail, but nobody browses to them, so
# lists of popular sites leave them out.
MAILING_SERVICES = frozenset(
    """amazonses.com awstrack.me sendgrid.net list-manage.com mailchi.mp mcsv.net mcdlv.net
    rsgsv.net mandrillapp.com mailchimpapp.net mailgun.org mailgun.net mailgun.info pstmrk.it
    mtasv.net sparkpostmail.com spgo.io klclick.com klclick1.com klclick2.com klclick3.com
    klaviyomail.com kmail-lists.com rs6.net ccsend.com exacttarget.com exct.net hubspotlinks.com
    hubspotemail.net createsend.com createsend1.com cmail19.com cmail20.com mjt.lu mailjet.com
    sendibt2.com sendibt3.com sendibm1.com sendibm3.com brevosend.com sp1-brevo.net sender-sib.com
    convertkit-mail.com convertkit-mail2.com kit-mail3.com mlsend.com customeriomail.com
    intercom-mail.com intercom-clicks.com shopifyemail.com mktomail.com en25.com rsys2.net
    sailthru.com govdelivery.com lnks.gd acemlna.com emsd1.com cheetahmail.com emarsys.net
    facebookmail.com redditmail.com substackcdn.com googlegroups.com urldefense.com
    proofpoint.com mimecastprotect.com onelink.me app.link aka.ms g.co c.gle images-amazon.com
    media-amazon.com ssl-images-amazon.com email-marriott.com
    paypalobjects.com microsoftonline.com""".split()
)

# Their customers' addresses are everywhere, though few people visit the sites.
INTERNET_PROVIDERS = frozenset(
    """btinternet.com talktalk.net ntlworld.com blueyonder.co.uk virginmedia.com sbcglobal.net
    bellsouth.net verizon.net att.net comcast.net cox.net charter.net earthlink.net optonline.net
    roadrunner.com rr.com frontier.com windstream.net shaw.ca sympatico.ca telus.net videotron.ca
    bigpond.com optusnet.com.au xtra.co.nz wanadoo.fr neuf.fr alice.it tiscali.it arcor.de
    bluewin.ch skynet.be telenet.be ziggo.nl kpnmail.nl telia.com docomo.ne.jp""".split()
)


def is_free_mail(domain: str) -> bool:
    return domain in FREE_MAIL or domain.partition(".")[0] in _FREE_MAIL_NAMES
