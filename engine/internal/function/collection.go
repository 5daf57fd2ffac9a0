package function

var collectionFunctions = []*Function{}
