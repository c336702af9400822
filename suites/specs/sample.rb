# frozen_string_literal: true

# Thins a suite to about ENV['SAMPLE'] examples once it is loaded. Groups stay whole, as their examples share a catalog.
module Sample
  def announce_filters
    groups = all_example_groups.reject { |group| group.examples.empty? }
    share = Float(ENV.fetch('SAMPLE')) / groups.sum { |group| group.examples.size }
    random = Random.new(1)
    groups.each { |group| group.examples.clear if random.rand >= share }
    super
  end
end

RSpec::Core::World.prepend(Sample)
