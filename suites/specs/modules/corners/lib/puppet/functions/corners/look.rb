# frozen_string_literal: true

Puppet::Functions.create_function(:'corners::look') do
  def look
    [File.exist?('/corners'), Facter.value(:colour)].join(' ')
  end
end
