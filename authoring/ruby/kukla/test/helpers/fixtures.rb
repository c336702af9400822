# frozen_string_literal: true

# The usual layout: other modules are in spec/fixtures/modules, and the main manifests in spec/fixtures/manifests.

RSpec.configure do |configuration|
  configuration.environmentpath = File.expand_path('spec')
  folders = [File.expand_path('spec/fixtures/modules'), *ENV['MODULEPATH']&.split(File::PATH_SEPARATOR)]
  configuration.module_path = folders.join(File::PATH_SEPARATOR)
  $LOAD_PATH.concat(folders.flat_map { |folder| Dir[File.join(folder, '*/spec/lib')] })
end

Puppet.features.add(:root) { true }
