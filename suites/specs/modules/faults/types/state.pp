type Faults::State = Enum['on', 'off']
