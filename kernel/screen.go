package kernel

// StartPainter starts the task that draws the console, if it has a screen.
func StartPainter() {}
