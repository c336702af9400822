type Faults::Ports = Array[Faults::Port, 1]
