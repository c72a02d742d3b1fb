require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables", "imap4flags"];

# `deciban mail imap` marks what it moves. That is the filter's verdict, not the user's.
if hasflag :is "$DecibanMoved" {
  stop;
}

if environment :matches "imap.user" "*" {
  pipe :copy "teach-deciban" ["spam", "${1}"];
}
