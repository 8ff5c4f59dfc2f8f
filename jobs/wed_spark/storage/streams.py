"""The JVM's side of reading and listing. Each call across py4j costs, so there are few."""

from functools import cache
from typing import Any

# The endings by which Hadoop chooses a codec.
COMPRESSED = (".gz", ".bz2", ".zst", ".snappy", ".lz4", ".deflate")


def read_stream(jvm: Any, stream: Any, limit: int) -> bytes:
    """Return a stream's first bytes, and close it."""
    try:
        bounded = getattr(jvm, "org.apache.commons.io.input.BoundedInputStream")(stream, limit)
        return bytes(getattr(jvm, "org.apache.commons.io.IOUtils").toByteArray(bounded))
    finally:
        stream.close()


def decompressing(jvm: Any, stream: Any, path: Any, configuration: Any) -> Any:
    """Wrap a file's stream in the codec that its name calls for."""
    if path.getName().endswith(".zst"):  # Hadoop's own codec needs a native library
        return getattr(jvm, "com.github.luben.zstd.ZstdInputStream")(stream)
    codecs = getattr(jvm, "org.apache.hadoop.io.compress.CompressionCodecFactory")(configuration)
    return codecs.getCodec(path).createInputStream(stream)


def status_fields(jvm: Any, statuses: Any) -> list[tuple[str, bool, int, int]]:
    """Return the path, kind, size and time of every FileStatus in an array, a column a call."""
    if not statuses:
        return []
    iterators = getattr(jvm, "org.apache.commons.collections4.IteratorUtils")
    listed = iterators.toList(iterators.arrayIterator(statuses))
    collect = getattr(jvm, "org.apache.commons.collections4.CollectionUtils").collect
    join = getattr(jvm, "org.apache.commons.lang3.StringUtils").join
    columns = [join(collect(listed, getter), "\0").split("\0") for getter in _getters(jvm)]
    return [
        (uri, folder == "true", int(size), int(time))
        for uri, folder, size, time in zip(*columns, strict=True)
    ]


@cache
def _getters(jvm: Any) -> list[Any]:
    """Return FileStatus::getPath and the like, as Java code would write them."""
    status = jvm.org.apache.hadoop.fs.FileStatus._java_lang_class
    function = jvm.org.apache.commons.collections4.Transformer._java_lang_class
    invoke = jvm.java.lang.invoke
    return [
        invoke.MethodHandleProxies.asInterfaceInstance(
            function, invoke.MethodHandles.publicLookup().unreflect(status.getMethod(name, None))
        )
        for name in ("getPath", "isDirectory", "getLen", "getModificationTime")
    ]


def parquet_schema(jvm: Any, path: Any, configuration: Any) -> Any:
    """Return a Parquet file's MessageType."""
    own = jvm.org.apache.hadoop.conf.Configuration(configuration)
    own.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem")  # a name may hold a colon
    own.set("fs.file.impl.disable.cache", "true")
    footer = getattr(jvm, "org.apache.parquet.hadoop.ParquetFileReader").readFooter(own, path)
    return footer.getFileMetaData().getSchema()
