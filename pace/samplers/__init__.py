"""Ways to choose which chunk is drawn. Each composes with any rule and filter."""

from pace.samplers.bid import Bid, MaskedBid
from pace.samplers.medoid import KeyStone, Medoid
from pace.samplers.rtc import RealTimeChunking

__all__ = ["Bid", "KeyStone", "MaskedBid", "Medoid", "RealTimeChunking"]
