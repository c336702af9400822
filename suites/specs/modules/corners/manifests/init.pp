class corners ($greeting = 'hello', $port = 80, $list = ['a', undef], $table = { 'k' => [1] }) {
  contain corners::inner
  package { 'server': ensure => installed }
  file { '/etc/corners/': ensure => directory }
  file { 'config':
    path    => '/etc/corners/config',
    content => template('corners/config.erb'),
    require => Package['server'],
    notify  => Service['server'],
  }
  file { '/etc/corners/key': content => Sensitive('secret') }
  service { 'server': enable => true }
  exec { 'reload': command => '/bin/true', subscribe => File['/etc/corners/config'] }
  notify { 'later': message => Deferred('upcase', [$greeting]) }
  @notify { 'virtual': }
  @@notify { 'exported': message => $greeting }
  corners::vhost { 'one': port => $port }
  Class['corners::inner'] -> Package['server']
}
