FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/meterline \
    && /opt/meterline/bin/pip install --no-cache-dir --constraint /source/requirements.lock '/source[server]'

FROM python:3.12-slim
COPY --from=build /opt/meterline /opt/meterline
RUN useradd --uid 10001 --create-home meterline && install -d -o meterline /data
ENV PATH=/opt/meterline/bin:$PATH XDG_DATA_HOME=/data
USER meterline
VOLUME /data
EXPOSE 8400
ENTRYPOINT ["meterline"]
CMD ["serve", "--host", "0.0.0.0"]
