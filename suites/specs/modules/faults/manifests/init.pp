class faults (Integer $count = 1) { }
