# frozen_string_literal: true

module Puppet
  module Pops
    module Parser
      # Puppet code that Ruby has as text. The compiler parses and runs it.
      class EvaluatingParser
        include Types::Stateless

        # Code whose syntax is right. Ruby cannot look into it.
        class Program
          include Kukla::Partial
          attr_reader :kukla_source

          def initialize(*source)
            Kukla::Channel.ask('check_syntax', *source)
            @kukla_source = source
          end

          alias model itself
          alias body itself
        end

        ESCAPES = { "\t" => '\t', "\n" => '\n', "\f" => '\f' }.freeze

        def parse_string(code, file = nil)
          Program.new(code, (file || 'evaluated text').to_s)
        end

        def parse_file(file)
          parse_string(Kukla::Channel.ask('read', file.to_s), file)
        end

        def evaluate(scope, program)
          Kukla::Frame.current.write_back
          scope.ask('evaluate', *program.kukla_source) if program
        end

        def evaluate_string(scope, code, file = nil)
          evaluate(scope, parse_string(code, file))
        end

        def evaluate_file(scope, file)
          evaluate(scope, parse_file(file))
        end

        # Interpolation stays on, and the last character is never escaped, as in Puppet.
        def quote(text)
          %("#{text.gsub(/(?:["\t\n\f]|\\(?![$s]))(?!\z)/) { |character| ESCAPES[character] || "\\#{character}" }}")
        end
      end
    end
  end
end
