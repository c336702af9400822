# frozen_string_literal: true

require 'json'

# Puppet's older dialect of JSON, which differs only for text that is not UTF-8.
PSON = JSON
