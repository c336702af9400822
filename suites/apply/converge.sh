# Runs only in the throwaway copy, for `apply converge`. kukla sets up the real apache and ntp modules with real
# Debian packages; then neither kukla nor Puppet may find anything left to change.
. /suite/prelude.sh

cp -R /suite/dpkg/status /suite/dpkg/info /suite/dpkg/triggers /suite/dpkg/alternatives /suite/dpkg/diversions /var/lib/dpkg/
mkdir /var/repo && cp /suite/debs/*.deb /var/repo/
(cd /var/repo && for file in *%*; do [ ! -e "$file" ] || mv "$file" "$(echo "$file" | tr % _)"; done)
publish

cat > /case/site.pp <<'END'
class { 'apache': default_vhost => false }
apache::vhost { 'www.example.com': port => 80, docroot => '/srv/www' }
include apache::mod::rewrite
file { '/srv/www/index.html': content => "served\n" }

# The copy may not set the clock, so the daemon cannot run in it.
class { 'ntp': servers => ['127.0.0.1'], package_name => ['ntpsec'], service_name => 'ntpsec', service_ensure => stopped,
               config => '/etc/ntpsec/ntp.conf' }
END

run() {
  local program=$1 wanted=$2 code=0
  shift 2
  "$program" apply --detailed-exitcodes --confdir=/case --vardir=/case/var --modulepath=/case/modules "$@" /case/site.pp \
    > /tmp/log 2>&1 || code=$?
  [ $code = "$wanted" ] && ! grep -q '(noop)' /tmp/log || { grep -E -A3 '^Error|\(noop\)' /tmp/log >&2 || cat /tmp/log >&2; exit 1; }
  echo "${program##*/} apply${*:+ $*}: exit $code, $(grep -c 'Stage\[' /tmp/log) lines about resources"
}
run /suite/bin/kukla 2
run /suite/bin/kukla 0
run puppet 0 --noop
ruby -rnet/http -e 'abort "Apache does not serve the page" unless Net::HTTP.get(URI("http://127.0.0.1/")) == "served\n"'
echo "Apache serves the page"
