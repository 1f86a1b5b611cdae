<?xml version="1.0" encoding="UTF-8"?>
<!-- Only lists the jars that Judge.java runs on. CMake compiles it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>onnx2expr</groupId>
  <artifactId>vespa-judge</artifactId>
  <version>1</version>
  <properties>
    <vespa.version>8.700.24</vespa.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>com.yahoo.vespa</groupId>
      <artifactId>container</artifactId>
      <version>${vespa.version}</version>
      <type>pom</type>
    </dependency>
    <dependency>
      <groupId>com.yahoo.vespa</groupId>
      <artifactId>container-test</artifactId>
      <version>${vespa.version}</version>
    </dependency>
    <!-- For Vespa's import of XGBoost's UBJSON. -->
    <dependency>
      <groupId>com.dev-smart</groupId>
      <artifactId>ubjson</artifactId>
      <version>0.1.8</version>
    </dependency>
  </dependencies>
</project>
