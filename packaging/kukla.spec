# build-rpm gives the binary and its version. It is packed as it is.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none

Name: kukla
Version: %{kukla_version}
Release: 1
Summary: Puppet-compatible catalog compiler, master and agent
License: Apache-2.0
Requires(post): /usr/sbin/useradd, /usr/sbin/groupadd
Suggests: ruby

%description
Compiles Puppet code to catalogs, serves them over TLS and applies them.

%install
"%{_sourcedir}/stage" "%{kukla_binary}" "%{buildroot}" /usr/lib/systemd/system

%post -f %{_sourcedir}/postinst

%preun -f %{_sourcedir}/prerm

%files
/usr/bin/kukla
/usr/lib/systemd/system/*.service
%config(noreplace) /etc/default/kukla-master
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/zsh/*/*
%doc /usr/share/man/man1/*
%doc /usr/share/doc/kukla
