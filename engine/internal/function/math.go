package function

var mathFunctions = []*Function{}
