# frozen_string_literal: true

Puppet::Type.type(:gadget).provide(:plain) { def fold; end }
