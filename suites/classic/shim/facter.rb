# frozen_string_literal: true

# Stands in for Facter on the compiling machine. Its answers are fixed, and it probes nothing.
module Facter
  FACTS = {
    'kernel' => 'Linux', 'operatingsystem' => 'Debian', 'osfamily' => 'Debian', 'hostname' => 'master',
    'domain' => 'example.com', 'fqdn' => 'master.example.com', 'ipaddress' => '127.0.0.1'
  }.freeze

  Fact = Struct.new(:value) do
    def flush; end
  end

  class << self
    def value(name)
      FACTS[name.to_s.downcase]
    end

    def fact(name)
      Fact.new(value(name))
    end
    alias [] fact

    def to_hash
      FACTS.dup
    end

    def version
      '2.4.6'
    end

    %w[add search search_external reset clear loadfacts flush debugging trace].each do |name|
      define_method(name) { |*| nil }
    end
  end
end
