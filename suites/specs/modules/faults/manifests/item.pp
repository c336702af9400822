define faults::item (Integer $count) { }
