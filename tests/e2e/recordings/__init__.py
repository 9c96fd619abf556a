"""What earlier versions of Trimtab stored, and the means to record that."""
