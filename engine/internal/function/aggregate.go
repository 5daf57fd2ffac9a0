package function

var aggregateFunctions = []*Function{}
