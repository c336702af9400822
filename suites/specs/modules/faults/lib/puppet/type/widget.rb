# frozen_string_literal: true

require 'puppet/resource_api'

Puppet::ResourceApi.register_type(
  name: 'widget', desc: 'A type of the Resource API.', autorequire: { file: '$home' },
  attributes: { name: { type: 'String', desc: 'Its name.', behaviour: :namevar },
                ensure: { type: 'Enum[present, absent]', desc: 'Whether it exists.', default: 'present' },
                size: { type: 'Integer[1]', desc: 'How large it is.', behaviour: :parameter },
                home: { type: 'Optional[String]', desc: 'Where it is.' },
                age: { type: 'Integer', desc: 'How old it is.', behaviour: :read_only } }
)
