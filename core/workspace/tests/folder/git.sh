#!/bin/sh
# The real git with a scratch HOME, reached through a link in a test's bin folder.
# It logs each call, runs a test's `before-VERB` script if there is one, and hangs
# after the one whose number is in `hang-at`.
root=${0%/bin/git}
export HOME="$root/home" XDG_CONFIG_HOME="$root/home/.config" GIT_CONFIG_NOSYSTEM=1
export PATH=/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin
unset GIT_CONFIG_GLOBAL GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL SSH_AUTH_SOCK
echo "$2" >>"$root/calls"
[ -f "$root/before-$2" ] && sh "$root/before-$2"
if [ -f "$root/hang-at" ] && [ "$(wc -l <"$root/calls")" -ge "$(cat "$root/hang-at")" ]; then
    git "$@"
    cd / && : >"$root/hung" && exec sleep 60
fi
exec git "$@"
