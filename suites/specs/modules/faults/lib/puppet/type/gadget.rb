# frozen_string_literal: true

require 'puppet/parameter/boolean'

Puppet::Type.newtype(:gadget) do
  feature :spins, 'It can spin.'
  feature :folds, 'It can fold.', methods: [:fold]

  ensurable do
    defaultvalues
    newvalue(:folded, required_features: :folds)
  end

  newparam(:name) { munge(&:downcase) }
  newparam(:loud, boolean: true, parent: Puppet::Parameter::Boolean)
  newparam(:home) { validate { |path| raise ArgumentError, 'it is relative' unless absolute_path?(path) } }
  newparam(:speed, required_features: :spins) { munge { |speed| Integer(speed) } }

  newproperty(:colours, array_matching: :all) do
    newvalues(:red, :green, /\A#\h{6}\z/)
    aliasvalue(:crimson, :red)
    defaultto :green
  end

  validate { raise ArgumentError, 'a loud gadget cannot be red' if loud? && self[:colours].include?(:red) }

  autorequire(:file) { self[:home] }
  autonotify(:service) { catalog.resources.select { |other| other.type == :service }.map(&:title) }
end
