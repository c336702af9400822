class corners::inner {
  notify { 'inner': tag => 'deep' }
  notify { 'aside': alias => 'other' }
}
