"""From raw features to what models see. Every step is learnt on the training rows, and looks at no label.

It is array code on a `Stack`, so it runs on the device that holds the stack. `Preprocessor` chains the steps.
"""
