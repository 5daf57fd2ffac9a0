package function

var tableFunctions = []*Function{}
