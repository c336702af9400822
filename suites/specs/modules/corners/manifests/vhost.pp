define corners::vhost (Integer $port = 443, $note = undef) {
  notify { "vhost ${title}": message => "${port} ${type($note, 'generalized')}" }
}
