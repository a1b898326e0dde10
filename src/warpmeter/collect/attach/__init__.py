"""Records a program that is running already: another process, or the caller itself."""
