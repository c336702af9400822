# frozen_string_literal: true

Puppet::Parser::Functions.newfunction(:faults_shout, type: :rvalue, arity: 1) do |(word)|
  raise Puppet::ParseError, 'nothing to shout' if word == ''

  call_function('notice', [word])
  call_function('create_resources', ['notify', { word => {} }]) if word == 'declare'
  word == 'kernel' ? lookupvar('kernel') : word.upcase
end
