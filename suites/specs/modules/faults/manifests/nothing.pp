class faults::nothing { }
