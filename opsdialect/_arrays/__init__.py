"""`SparseArray` and `DeviceArray`, and what may be passed in their place."""
