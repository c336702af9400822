# Starts kukla on a host, and first fetches it from standard input if this build is not there yet.
#
# The lines are joined with spaces and put in single quotes for a login shell of any family. So each statement ends
# with a semicolon, and none holds a single quote, a backslash or an exclamation mark.
echo;
echo "kukla:host $(uname -sm)";
read -r sum size || exit;
cache="${XDG_CACHE_HOME:-$HOME/.cache}/kukla";
binary="$cache/kukla-$sum";
test -x "$binary" || (
  umask 077;
  mkdir -p "$cache" && find "$cache" -type f -name "part.*" -mmin +10 -exec rm -f {} +;
  part=$(mktemp "$cache/part.XXXXXX") || exit;
  clean() { rm -f "$part"; };
  trap clean EXIT;
  trap "exit 1" HUP INT PIPE TERM;
  echo kukla:send;
  head -c "$size" >"$part" || exit;
  test "$(sha256sum <"$part")" = "$sum  -" || { echo "the upload does not match its checksum" >&2; exit 1; };
  find "$cache" -type f -name "kukla-*" -mtime +30 -exec rm -f {} +;
  chmod 700 "$part" && mv -f "$part" "$binary";
) || exit;
exec "$binary" receive;
