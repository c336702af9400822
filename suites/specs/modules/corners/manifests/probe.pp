class corners::probe {
  notify { 'probe': message => inline_epp("<%= ${::probe} %>") }
}
