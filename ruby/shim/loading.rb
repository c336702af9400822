# frozen_string_literal: true

module Kukla
  # The libraries and gems of the machine. Ruby's own come before the copies in Puppet's folders.
  module Installed
    class << self
      def find(feature)
        found = Loading.find(feature, load_path + $LOAD_PATH.map(&:to_s))
        found || Gem.find_files(feature).first || (Gem.find_files(feature).first if add_gem_path)
      end

      # Yields to Ruby's own `require`.
      def require_feature(feature)
        require 'rubygems'
        yield feature
      rescue LoadError => e
        raise unless e.path == feature

        retry if add_gem_path
        yield Loading.find(feature, load_path) || raise
      end

      private

      def load_path
        Kukla.setting(:ruby_load_path).to_s.split(':')
      end

      # Nil if there is nothing more to add.
      def add_gem_path
        @more_gems ||= Kukla.setting(:ruby_gem_path).to_s.split(':').select { |folder| File.directory?(folder) }
        return if @more_gems.empty?

        Gem.paths = { 'GEM_HOME' => Gem.dir, 'GEM_PATH' => (Gem.path + @more_gems.slice!(0..)).join(':') }
      end
    end
  end

  # Finds what modules `require`, keeps an installed Puppet out, and loads gems only if nothing else will do.
  module Loading
    LIBS = SETUP['libs']
    # What is under these names comes from a module, or else is the shim's to give.
    PUPPETS_OWN = %r{\A(?:(?:puppet_x|hiera_puppet)(?:\.rb)?\z|(?:puppet|facter)(?:/|\.rb\z|\z))}.freeze
    HIERAS_OWN = %r{\Ahiera(?:/(?:backend(?:/(?:yaml|json)_backend)?|config|error|filecache|scope|util))?\z}.freeze
    @needs = Hash.new { |needs, file| needs[file] = [] }
    @loading = []
    @libraries = {}
    @is_in_library = false

    class << self
      # Yields to Ruby's own `require`.
      def require_feature(feature, &plain)
        return false if @libraries.key?(feature) # Functions often `require` on every call.

        path = module_file(feature)
        return load_module_file(path, &plain) if path
        return false if stood_in_for?(feature)

        require_library(feature, &plain)
      end

      # Whether a module's file is being required.
      def any?
        @loading.any?
      end

      # The first module's file of that name.
      def find(feature, libs = LIBS)
        file = "#{feature.delete_suffix('.rb')}.rb"
        libs.each { |lib| return File.expand_path(file, lib) if File.file?(File.expand_path(file, lib)) }
        nil
      end

      # A file and all the modules' files that it required, directly or not.
      def files_behind(path)
        files = [path]
        files.each { |file| files.concat(@needs[file] - files) }
      end

      # Runs a file that the compiler reads for us, and so will notice a change to.
      def evaluate(path, source = Channel.ask('read', path))
        TOPLEVEL_BINDING.dup.eval(Preloaded.provide_tested(source), path)
      end

      # Loads the files that the interpreter has loaded in this compile, since other code may use what they define.
      # The result is whether there were any.
      def catch_up
        return false if @is_in_library || !Frame.current

        Channel.ask('interpreted_files').each do |path, function|
          next require(path) unless function
          next Functions.load(function, path) unless path.include?('/puppet/parser/functions/')

          Puppet::Parser::Functions.kukla_find(function, path)
        end.any?
      end

      private

      # Code that makes a Hiera of its own gets the real gem, unless the site has a custom backend.
      def stood_in_for?(feature)
        PUPPETS_OWN.match?(feature) || (HIERAS_OWN.match?(feature) && !SETUP['parts'].key?('hiera/library'))
      end

      def module_file(feature)
        return own_file(feature) if File.absolute_path?(feature)

        find(feature, feature.start_with?('puppet', 'facter/') ? LIBS : LIBS & $LOAD_PATH)
      end

      def own_file(path)
        find(path, ['/']) if @loading.any? || LIBS.any? { |lib| File.expand_path(path).start_with?(lib) }
      end

      def load_module_file(path)
        @needs[@loading.last] |= [path]
        first_sight(path) unless @needs.key?(path)
        @needs[path] ||= []
        begin
          @loading.push(path)
          yield path
        ensure
          @loading.pop
        end
      end

      def first_sight(path)
        Channel.ask('watch', path)
        Preloaded.provide_tested(File.binread(path))
      end

      def require_library(feature, &plain)
        outside_modules { yield feature }.tap { @libraries[feature] = true }
      rescue LoadError => e
        raise unless e.path == feature && feature != 'rubygems'

        path = find(feature)
        return load_module_file(path, &plain) if path

        outside_modules { Installed.require_feature(feature, &plain) }
      end

      def outside_modules
        outer = [@loading, @is_in_library]
        @loading = []
        @is_in_library = true
        yield
      ensure
        @loading, @is_in_library = outer
      end
    end

    # For the objects that modules' code runs in. A method that they lack may be at the top level of such a file.
    module CatchingUp
      def method_missing(name, *arguments, &block) # rubocop:disable Style/MissingRespondToMissing
        !name.start_with?('to_') && Loading.catch_up ? __send__(name, *arguments, &block) : super
      end
      ruby2_keywords :method_missing
    end

    # Comes before Kernel, so it still applies after RubyGems has replaced Kernel's `require`.
    module Hooks
      private

      def require(feature)
        Loading.require_feature(File.path(feature)) { |found| super(found) }
      end

      def require_relative(feature)
        require File.expand_path(feature, File.dirname(caller_locations(1, 1).first.path))
      end
    end
    Object.include(Hooks)
  end
end
