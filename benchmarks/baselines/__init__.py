"""forgeNet as published, built from other libraries. Nothing here imports forgecore."""
