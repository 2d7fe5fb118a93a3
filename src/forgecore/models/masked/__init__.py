"""forgeNet and GEDFN: networks whose first layer is masked by a graph on the features."""
