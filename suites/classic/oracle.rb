# frozen_string_literal: true

# Compiles cases with the real Puppet 3, on Ruby 2.3. Reads a JSON list of jobs on standard input and
# writes each result to the job's "out" file. Run by `conformance record --puppet3`.
$LOAD_PATH.unshift File.expand_path('shim', __dir__)
Encoding.default_external = 'UTF-8'
require 'json'
require 'timeout'
require 'tmpdir'
require 'yaml'

# Puppet 3 patches the YAML engine that Ruby 2.2 dropped.
Syck = Module.new unless defined?(Syck)
YAML::ENGINE = Struct.new(:yamler).new('psych') unless defined?(YAML::ENGINE)
require 'puppet'
abort "this is Puppet #{Puppet.version}, not 3" unless Puppet.version.start_with?('3.')
%w[puppet/parser puppet/parser/compiler puppet/indirector/catalog/compiler hiera hiera_puppet].each { |it| require it }

# Puppet 3 unwraps every list of one as it serialises. A relationship stays a list, which an agent reads the same.
module KeepsRelationshipLists
  def copy_as_resource
    copy = super
    %i[before require notify subscribe].each { |name| copy[name] = [copy[name]].flatten if self[name].is_a?(Array) }
    copy
  end
end
Puppet::Resource.prepend(KeepsRelationshipLists)

# A value as PSON carries it, where `:undef` inside a collection is "undef".
def plain(value)
  case value
  when Hash then value.each_with_object({}) { |(key, item), hash| hash[plain(key).to_s] = plain(item) }
  when Array, Set then value.map { |item| plain(item) }
  when Numeric, true, false, nil then value
  else value.to_s.dup.force_encoding('UTF-8').scrub
  end
end

def load_environment(settings, home)
  Puppet.initialize_settings({ 'vardir' => home }.merge(settings).map { |name, value| "--#{name}=#{value}" })
  Puppet::Util::Log.level = :crit
  environment = Puppet.lookup(:environments).get(:production)
  Puppet.push_context(current_environment: environment)
  environment.modules.each { |it| $LOAD_PATH << File.join(it.path, 'lib') }
  environment
end

def facts_of(job)
  facts = Puppet::Node::Facts.new(job['node'], JSON.parse(File.read(job['facts'])))
  facts.values['clientcert'] ||= job['node']
  facts.stringify if Puppet[:stringify_facts]
  facts
end

def compile(job, home)
  environment = load_environment(job['settings'], home)
  facts = facts_of(job)
  node = Puppet::Node.new(job['node'], environment: environment, facts: facts)
  node.merge(facts.values)
  node.merge('serverversion' => Puppet.version)
  Puppet::Resource::Catalog.indirection.find(job['node'], use_node: node)
end

def answer(job, home)
  catalog = Timeout.timeout(300) { compile(job, home) }
  edges = catalog.edges.map { |edge| { source: edge.source, target: edge.target } }
  { catalog: { classes: catalog.classes, resources: catalog.resources.map(&:to_data_hash), edges: edges } }
rescue Exception => e # rubocop:disable Lint/RescueException -- Hiera raises the bare class
  file, line = e.message.scan(/at (\S+\.pp):(\d+)/).last
  { error: file ? "#{e.message} (file: #{file}, line: #{line})" : e.message }
end

JSON.parse($stdin.read).each do |job|
  Process.wait(fork do
    Dir.mktmpdir { |home| File.write(job['out'], JSON.generate(plain(answer(job, home)), max_nesting: false)) }
    exit!
  end)
end
