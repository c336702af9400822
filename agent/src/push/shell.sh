# Runs a script from standard input. If files come before it, they go to a private folder for as long as it runs.
#
# It is joined and quoted as bootstrap.sh is.
echo;
echo "kukla:host $(uname -sm)";
read -r kukla_size || exit;
kukla_folder=;
kukla_clean() { test -z "$kukla_folder" || rm -rf "$kukla_folder"; };
trap kukla_clean EXIT;
trap "exit 1" HUP INT PIPE TERM;
if test "$kukla_size" -gt 0; then
  kukla_folder=$(mktemp -d "${TMPDIR:-/tmp}/kukla.XXXXXXXX") || exit;
  head -c "$kukla_size" >"$kukla_folder/.files" || exit;
fi;
echo "kukla:folder $kukla_folder";
eval "$(cat)";
