# frozen_string_literal: true

# What Facter's API needs from the interpreter, and the parts of Ruby that only facts use. Only the interpreter runs
# this file. To call any method that is missing here gives the fact to a real Ruby.
module Kukla
  class << self
    def lack(what)
      kukla_ask(:lack, what)
    end

    def describe(error)
      kukla_message(error)
    end

    def as_text(string)
      string.encode('UTF-8')
    end

    def run(line, seconds, environment = { 'LC_ALL' => 'C', 'LANG' => 'C' })
      output, code = kukla_ask(:command, { 'line' => line, 'seconds' => seconds, 'environment' => environment })
      $? = Ending.new(code)
      output
    end
  end

  # How a command ended.
  class Ending
    def initialize(code)
      @code = code
    end

    def exitstatus
      @code && @code < 128 ? @code : Kukla.lack('the status of a command that may have been killed')
    end

    def success?
      exitstatus.zero?
    end

    def to_i
      exitstatus * 256
    end

    def ==(other)
      to_i == other.to_i
    end
  end

  # A time, to the second.
  class Moment
    attr_reader :to_i

    def initialize(seconds)
      @to_i = seconds
    end

    def ==(_other)
      Kukla.lack('a comparison of times')
    end
  end

  # The result of `Array#lazy`.
  class Lazy
    def initialize(items, steps = [])
      @items = items
      @steps = steps
    end

    def map(&step)
      Lazy.new(@items, @steps + [step])
    end

    def each
      @items.each { |item| yield @steps.inject(item) { |value, step| step.call(value) } }
    end

    def each_with_object(memo)
      each { |item| yield item, memo }
      memo
    end

    def to_a
      each_with_object([]) { |item, all| all << item }
    end
  end

  # An account.
  class Account
    attr_reader :name, :uid, :gid, :dir, :shell

    def initialize(fields)
      @name, @uid, @gid, @dir, @shell = fields
    end
  end
end

def `(line)
  output = Kukla.run(line, nil, {})
  is_for_shell = line.match?(/[*?{}\[\]<>()~&|\\$;'`"\n#=]/)
  raise Errno::ENOENT, line if !is_for_shell && $?.exitstatus == 127 # rubocop:disable Style/SpecialGlobalVars

  output
end

# The interpreter has its other methods.
module File
  def self.executable?(path)
    kukla_ask(:executable?, path)
  end

  def self.symlink?(path)
    kukla_ask(:symlink?, path)
  end

  def self.readlink(path)
    kukla_ask(:readlink, path)
  end

  def self.realpath(path)
    kukla_ask(:realpath, path)
  end

  def self.size(path)
    kukla_ask(:size, path)
  end

  def self.mtime(path)
    Kukla::Moment.new(kukla_ask(:mtime, path))
  end
end

# Likewise.
module Dir
  def self.glob(pattern, &block)
    found = kukla_ask(:glob, pattern)
    block ? found.each(&block) && nil : found
  end

  def self.[](pattern)
    glob(pattern)
  end

  def self.entries(folder)
    kukla_ask(:entries, folder)
  end

  def self.children(folder)
    entries(folder) - ['.', '..']
  end

  def self.foreach(folder, &block)
    block ? entries(folder).each(&block) && nil : Kukla.lack('`Dir.foreach` without a block')
  end
end

# Accounts.
module Etc
  def self.getpwnam(name)
    Kukla::Account.new(kukla_ask(:getpwnam, name))
  end
end

# Only so that `rescue` can name it.
module Timeout
  class Error < RuntimeError; end
end
