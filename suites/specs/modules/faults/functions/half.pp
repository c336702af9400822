function faults::half (Integer $whole, Variant[String, Integer] $result = 'none') >> Integer { $result }
