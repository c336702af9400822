type Faults::Port = Variant[Integer[1, 65535], Pattern[/\A[a-z]+\z/]]
