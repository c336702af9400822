# frozen_string_literal: true

require 'facter'

def helper(word)
  "helped #{word}"
end
shared = nil

Facter.add(:t_plain) { setcode { helper('one') } }
Facter.add('T_Upper') { setcode { :symbol } }
Facter.add(:t_symbol_read) { setcode { Facter.value(:t_upper) == :symbol } }
Facter.add(:t_false) { setcode { false } }
Facter.add(:t_nil) { setcode { nil } }
Facter.add(:t_given, value: 7)
Facter.add(:t_nested) { setcode { { list: [1, 2.5, { 3 => true }] } } }
Facter.add(:t_dug) { setcode { [Facter.value('t_nested.list.1'), Facter.value(:t_nested).keys] } }
Facter.add(:t_object) { setcode { [Facter[:kernel].value, Facter[:t_none].nil?, Facter[:t_nil].value.nil?] } }
Facter.add(:t_sets) { setcode { shared = 'kept' } }
Facter.add(:t_gets) { setcode { shared } }
%w[a b].each { |name| Facter.add("t_each_#{name}") { setcode { name * 2 } } }

Facter.add(:t_command) { setcode 'echo "  words  "' }
Facter.add(:t_silent) { setcode 'false' }
Facter.add(:t_no_program) { setcode 'no-such-program' }
Facter.add(:t_raises) { setcode { Facter::Core::Execution.execute('no-such-program') } }
Facter.add(:t_on_fail) { setcode { Facter::Core::Execution.execute('no-such-program', on_fail: 'instead') } }
Facter.add(:t_locale) { setcode { Facter::Util::Resolution.exec('echo $LC_ALL; echo noise >&2') } }
Facter.add(:t_slow) { setcode { Facter::Core::Execution.execute('sleep 600', timeout: 1, on_fail: nil) } }
Facter.add(:t_status) { setcode { Facter::Core::Execution.execute("sh -c 'exit 3'") && $?.exitstatus } } # rubocop:disable Style/SpecialGlobalVars
Facter.add(:t_ticks) { setcode { `printf 'a\n'` } }
Facter.add(:t_which) { setcode { %w[sh no-such-program /etc].map { |name| !Facter::Core::Execution.which(name) } } }
Facter.add(:t_files) { setcode { [Dir.glob('/etc/{passwd,gr[o]u?}'), File.symlink?('/proc/self')] } }
Facter.add(:t_open) { setcode { File.open('/etc/passwd') { |file| file.readlines.first } } }
Facter.add(:t_time) { setcode { File.mtime('/etc/passwd').to_i } }
Facter.add(:t_error) { setcode { Facter.value(:t_nil).lines } }
Facter.add(:t_itself) { setcode { Facter.value(:t_itself) } }

Facter.add(:t_heaviest) { setcode { 'light' } }
Facter.add(:t_heaviest, weight: 9) { setcode { nil } }
Facter.add(:t_heaviest, weight: 5) { setcode { 'first' } }
Facter.add(:t_heaviest, weight: 5) { setcode { 'second' } }
Facter.add(:t_broken) { setcode { 'light' } }
Facter.add(:t_broken, weight: 1) { setcode { raise 'on purpose' } }
Facter.add(:kernel) { setcode { 'too light' } }
Facter.value(:kernelversion)
Facter.add(:kernelversion, weight: 1) { setcode { "#{Facter.value(:kernelversion)} and more" } }
Facter.add(:kernelmajversion, weight: 1) { setcode { 'overridden' } }

{ case: { kernel: :LINUX }, list: { kernel: %w[windows Linux] }, pattern: { kernel: /^lin/ }, upper: { kernel: /^Lin/ },
  no: { t_false: false }, absent: { t_nil: 'x' }, dotted: { 't_nested.list.0': 1 } }.each do |name, condition|
  Facter.add("t_confine_#{name}") do
    confine condition
    setcode { true }
  end
end
Facter.add(:t_blocks) do
  confine { true }
  confine(:kernel) { |kernel| kernel == 'linux' }
  setcode { 'passed' }
end
Facter.add(:t_block_raises) do
  confine { raise 'on purpose' }
  setcode { 'passed' }
end

Facter.add(:t_merged, type: :aggregate) do
  chunk(:second, require: :first) { |first| { 'list' => [first.size] } }
  chunk(:first) { { 'list' => [0], 'word' => 'a' } }
end
Facter.define_fact(:t_summed) do
  define_resolution(:own, type: :aggregate) do
    chunk(:one) { 1 }
    chunk(:two) { 2 }
    aggregate { |chunks| chunks.values.sum }
  end
end
