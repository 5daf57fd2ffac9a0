package function

var jsonFunctions = []*Function{}
