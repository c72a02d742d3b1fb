from deciban.mail import Filter
from support.made_up_mail import compose, message


def test_a_forgery_and_the_real_message_do_not_share_a_correction(tmp_path):
    text = message(5000, False).partition(b"\n\n")[2].decode()
    real, forgery = (
        compose(f"{text} https://{host}/", sender="service@paypal.com")
        for host in ("www.paypal.com", "harrow-lane-pottery.top")
    )
    for taught, other, spam in (real, forgery, False), (forgery, real, True):
        spam_filter = Filter(tmp_path / str(spam))
        spam_filter.learn(taught, spam)
        assert spam_filter.check(taught).spam == spam
        assert not [hit for hit in spam_filter.check(other).hits if "LEARNED" in hit.name]
