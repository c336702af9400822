AllCops:
  NewCops: enable
  SuggestExtensions: false
  # The oldest Ruby that Puppet 7's packages ship.
  TargetRubyVersion: 2.7
  Exclude:
    - target/**/*
    - packaging/*.spec
