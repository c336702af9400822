# frozen_string_literal: true

# The little of Puppet that facts commonly call. One that calls more is run on Puppet's own library.
module Puppet
  # Programs.
  module Util
    def self.which(program)
      return Facter::Core::Execution.which(program) if program.start_with?('/')

      places = ENV.fetch('PATH', '').split(':').map { |folder| File.expand_path(File.join(folder, program)) }
      places.find { |path| File.executable?(path) && File.file?(path) }
    end
  end

  # Facts make a resource with no attributes but its name, to learn its type's default provider.
  class Type
    def self.type(name)
      new(name.to_s)
    end

    def initialize(name)
      @name = name
    end

    def new(attributes)
      Kukla.lack("a #{@name} with attributes") unless (attributes.keys - %i[name allow_virtual]).empty?
      self
    end

    def newpackage(attributes)
      new(attributes)
    end

    def newservice(attributes)
      new(attributes)
    end

    def [](attribute)
      provider = Kukla::Collection.puppet['providers'][@name] if attribute == :provider
      provider ? provider.to_sym : Kukla.lack("the `#{attribute}` of a #{@name}")
    end
  end
end
