class faults::wrong_default (Integer $count = 'many') { }
