"""Batches on Ray.

Ray reads its settings when it is imported, keeps them for good, and installs signal handlers. So
the driver never imports it. A process of its own, the host, starts or joins Ray and passes batches
and outcomes to and from the driver. When the driver goes, however it goes, the host cleans up.
"""
