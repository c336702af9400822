# frozen_string_literal: true

# Puppet's macOS providers require this when their types load. A compile never uses it.
