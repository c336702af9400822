# frozen_string_literal: true

Puppet::Type.type(:gadget).provide(:rotary) do
  commands spin: 'no-such-command'
  defaultfor kernel: :linux
  has_feature :spins
end
